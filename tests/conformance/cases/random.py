"""Functions whose results come from a generator, or from no tensor at all."""

from tests.conformance.cases.table import tested_apart

tested_apart("conformance/test_random_streams.py", "random.default_rng")
tested_apart(
    "conformance/test_random_choices.py",
    "nn.dropout random.halton random.latin_hypercube random.sobol",
)
