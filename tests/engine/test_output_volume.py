import pytest

from tests.engine.support import declare, refusal, tag

FIELD_LOG = tag("Input", tag("Symbol", symbol_ref="u")), tag("Output", tag("TextOutput"))


@pytest.mark.parametrize(
    ("output", "estimate"),
    [
        (tag("Logger", *FIELD_LOG, time_step=1e-6), "about 1e+12 values"),
        (tag("Logger", *FIELD_LOG, time_step=1e-9), "would write 1,000,000,000 times"),
        (tag("VtkPlotter", tag("Channel", symbol_ref="u"), time_step=2e-6), "about 5e+11 values"),
    ],
)
def test_too_much_output_is_refused_with_the_estimate(output, estimate):
    assert estimate in refusal(declare("Field", "u"), size=(1000, 1000, 1), analysis=output)
