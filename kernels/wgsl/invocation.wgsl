// The types and the entry point of every kernel that both GPUs share. Its `body` defines `run`.
$include interface.wgsl

alias Real = ${real};
alias Number = ${"vec2<Real>" if is_complex else "Real"};

var<private> thread: u32;

${body}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) index: u32) {
  thread = index;
  if (group_index(id) < params.groups) { run(group_index(id)); }
}
