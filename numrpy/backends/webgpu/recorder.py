"""Batches dispatches into one submission, since a submission costs ten times a dispatch."""

from collections.abc import Sequence
from typing import Any

from numrpy import layout
from numrpy.backends.webgpu.adapters import fork_guard
from numrpy.backends.webgpu.compiler import Pipeline
from numrpy.backends.webgpu.exiting import lock_held_at_exit
from numrpy.backends.webgpu.interrupts import uninterrupted
from numrpy.backends.webgpu.windows import Window
from numrpy.core.locks import lasting_lock

__all__: list[str] = []

_PARAMETER_BYTES = 1 << 17
_PARAMETER_ALIGNMENT = 256
_MAX_BIND_GROUPS = 4096
_STAGING_BYTES = 1 << 16
# An idle device should start on heavy work at once, but it pauses between submissions. So the first
# is sent at this many groups, and each later one at four times as many, up to the second figure.
_FIRST_SUBMISSION_GROUPS, _MOST_SUBMISSION_GROUPS = 1 << 16, 1 << 20
_LEAST_GROUPS = 1 << 14  # what any dispatch counts for, since its few groups may each run long

Step = tuple[Pipeline, Any, tuple[int], tuple[int, int]]  # with its bind group, offsets and grid


class Recorder:
    """Keeps one compute pass open. Each dispatch's parameters get a slice of one uniform buffer."""

    def __init__(self, device: Any) -> None:
        self.lock = lasting_lock()
        self._mapping = lock_held_at_exit()  # never take `lock` inside it
        self._device = device
        self._uniforms = device.create_buffer(size=_PARAMETER_BYTES, usage="UNIFORM|COPY_DST")
        self._parameters = bytearray(_PARAMETER_BYTES)
        self._bind_groups: dict[tuple[Any, ...], Any] = {}
        self._idle_staging: list[Any] = []
        self._encoder: Any = None
        self._pass: Any = None
        self._pipeline: Pipeline | None = None
        self._used = self._groups = 0
        self._group_limit = _FIRST_SUBMISSION_GROUPS

    def dispatch(
        self, pipeline: Pipeline, buffers: list[Any], parameters: bytes, grid: tuple[int, int]
    ) -> None:
        if fork_guard.forked:
            fork_guard.check()
        size = len(parameters)
        with self.lock:
            if self._used + size > _PARAMETER_BYTES:
                self.flush()
            key = (pipeline.bindings, *buffers)
            group = self._bind_groups.get(key) or self._bind(key, size)
            start = self._used
            self._parameters[start : start + size] = parameters
            self._used += layout.round_up(size, _PARAMETER_ALIGNMENT)
            self._encode(pipeline, group, (start,), grid)

    def prepare_steps(
        self, dispatches: Sequence[tuple[Pipeline, list[Any], bytes, tuple[int, int]]]
    ) -> list[Step]:
        """Arguments of `dispatch` made ready for `replay`, with their own uniform buffer."""
        blocks = [each[2] + bytes(-len(each[2]) % _PARAMETER_ALIGNMENT) for each in dispatches]
        data = b"".join(blocks) or bytes(4)
        uniforms = self._device.create_buffer_with_data(data=data, usage="UNIFORM")
        steps: list[Step] = []
        groups: dict[tuple[Any, ...], Any] = {}
        start = 0
        for (pipeline, buffers, parameters, grid), block in zip(dispatches, blocks, strict=True):
            if (key := (pipeline.bindings, *buffers)) not in groups:
                groups[key] = self._create_group(key, uniforms, len(parameters))
            steps.append((pipeline, groups[key], (start,), grid))
            start += len(block)
        return steps

    def replay(self, steps: Sequence[Step]) -> None:
        fork_guard.check()
        with self.lock:
            for step in steps:
                self._encode(*step)

    def _encode(
        self, pipeline: Pipeline, group: Any, offsets: tuple[int], grid: tuple[int, int]
    ) -> None:
        if self._pass is None:
            encoder = self._device.create_command_encoder()
            self._encoder, self._pass = encoder, encoder.begin_compute_pass()
        if pipeline is not self._pipeline:
            self._pipeline = None  # until the call has succeeded
            self._pass.set_pipeline(pipeline.pipeline)
            self._pipeline = pipeline
        self._pass.set_bind_group(0, group, offsets)
        self._pass.dispatch_workgroups(*grid)
        self._groups += max(grid[0] * grid[1], _LEAST_GROUPS)
        if self._groups >= (limit := self._group_limit):
            self.flush()
            self._group_limit = min(4 * limit, _MOST_SUBMISSION_GROUPS)

    def _bind(self, key: tuple[Any, ...], parameter_size: int) -> Any:
        if len(self._bind_groups) >= _MAX_BIND_GROUPS:
            self.forget_buffers()
        group = self._bind_groups[key] = self._create_group(key, self._uniforms, parameter_size)
        return group

    def _create_group(self, key: tuple[Any, ...], uniforms: Any, parameter_size: int) -> Any:
        bindings, *buffers = key
        resources = [{"buffer": uniforms, "offset": 0, "size": parameter_size}]
        for each in buffers:
            buffer, start, size = each if isinstance(each, Window) else (each, 0, each.size)
            resources.append({"buffer": buffer, "offset": start, "size": size})
        entries = [{"binding": i, "resource": resource} for i, resource in enumerate(resources)]
        return self._device.create_bind_group(layout=bindings, entries=entries)

    def forget_buffers(self) -> None:
        """Drop the cached bind groups, which keep their buffers alive."""
        with self.lock:
            self.flush()
            self._bind_groups.clear()

    @uninterrupted
    def read(self, buffer: Any, start: int, nbytes: int) -> Any:
        """Whole words of a buffer, once what has been recorded is done."""
        if nbytes > _STAGING_BYTES:
            self._submit()
            with self._mapping:
                return self._device.queue.read_buffer(buffer, start, nbytes)
        # wgpu's own read makes a buffer and a submission, which is most of a small one's time.
        try:
            staging = self._idle_staging.pop()
        except IndexError:
            fork_guard.check()
            staging = self._device.create_buffer(size=_STAGING_BYTES, usage="MAP_READ|COPY_DST")
        self._submit((buffer, start, staging, 0, nbytes))
        with self._mapping:
            staging.map_async("READ_NOSYNC", 0, nbytes).sync_wait()
        data = staging.read_mapped(0, nbytes)
        staging.unmap()
        self._idle_staging.append(staging)
        return data

    @uninterrupted
    def flush(self) -> None:
        self._submit()

    def _submit(self, copy: tuple[Any, ...] = ()) -> None:
        """Submit what has been recorded, and then perhaps a copy between buffers."""
        fork_guard.check()
        with self.lock:
            self._group_limit = _FIRST_SUBMISSION_GROUPS
            if self._pass is None and not copy:
                return
            # Reset first: submitting a command buffer twice would abort the process.
            encoder, recorded, used = self._encoder, self._pass, self._used
            self._encoder = self._pass = self._pipeline = None
            self._used = self._groups = 0
            if recorded is None:
                encoder = self._device.create_command_encoder()
            else:
                recorded.end()
            if copy:
                encoder.copy_buffer_to_buffer(*copy)
            if used:
                self._device.queue.write_buffer(self._uniforms, 0, self._parameters, 0, used)
            self._device.queue.submit([encoder.finish()])
