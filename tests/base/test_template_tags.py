import datetime as dt

import pytest

from apps.base.template_tags import duration


@pytest.mark.parametrize(("seconds", "shown"), [(1.25, "1.2 s"), (61, "0:01:01"), (176_461, "49:01:01")])
def test_a_duration_has_no_words_but_its_unit(seconds, shown):
    assert duration(dt.timedelta(seconds=seconds)) == shown
