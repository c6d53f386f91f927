// Complex arithmetic, and `dftN` for each N of `butterflies`: a forward transform in registers. An
// even N joins two of half the size, and an odd one pairs each term with its mirror image.
// `circle(k, n)` gives the parts of exp(-2 pi i k / n).

alias Real = ${name_of(real)};
alias Complex = vec2<Real>;

fn times(a: Complex, b: Complex) -> Complex {
  return Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn conjugate(z: Complex) -> Complex { return Complex(z.x, -z.y); }

fn over_i(z: Complex) -> Complex { return Complex(z.y, -z.x); }

$for n, half in [(n, n // 2) for n in butterflies]
fn dft${n}(v: array<Complex, ${n}>) -> array<Complex, ${n}> {
  $if n == 1
  return v;
  $elif n % 2 == 0
  let even = dft${half}(array(${", ".join("v[%d]" % i for i in range(0, n, 2))}));
  let odd = dft${half}(array(${", ".join("v[%d]" % i for i in range(1, n, 2))}));
    $for k in range(half)
      $if k == 0
  let turned0 = odd[0];
      $elif 4 * k == n
  let turned${k} = over_i(odd[${k}]);
      $else
  let turned${k} = times(odd[${k}], Complex${circle(k, n)});
      $end
    $end
  return array(${", ".join("even[%d] %s turned%d" % (k, sign, k) for sign in "+-" for k in range(half))});
  $else
    $for j in range(1, half + 1)
  let sum${j} = v[${j}] + v[${n - j}];
  let gap${j} = over_i(v[${n - j}] - v[${j}]);
    $end
    $for k in range(1, half + 1)
  let cosines${k} = v[0] + ${" + ".join("sum%d * Real(%r)" % (j, circle(j * k, n)[0]) for j in range(1, half + 1))};
  let sines${k} = ${" + ".join("gap%d * Real(%r)" % (j, circle(j * k, n)[1]) for j in range(1, half + 1))};
    $end
  return array(
    v[0] + ${" + ".join("sum%d" % j for j in range(1, half + 1))},
    $for k in range(1, n)
    cosines${min(k, n - k)} ${"+" if k <= half else "-"} sines${min(k, n - k)},
    $end
  );
  $end
}
$end
