from dataclasses import replace
from datetime import date

from eegscreen_offline.audit import audit


def dated(cohort, when):
    return replace(cohort, recordings=tuple(replace(r, recorded=when(r.entry)) for r in cohort.recordings))


def test_a_label_that_follows_the_date_is_found(cohort_windows):
    late = audit(dated(cohort_windows, lambda e: date(2020, 9 if e.depressed or e.person == "healthy-3" else 1, 1)))
    assert late.predictors["recording date"] == 15 / 16
    assert late.same_period_controls == ("healthy-3",)
    assert any("confounded with recording date" in finding for finding in late.findings)
    assert late.predictors["sample rate"] is None


def test_interleaved_dates_are_no_confound(cohort_windows):
    mixed = audit(dated(cohort_windows, lambda entry: date(2020, 1 + int(entry.person[-1]), 1)))
    assert mixed.predictors["recording date"] <= 0.5
    assert len(mixed.same_period_controls) == 8


def test_mumtaz_has_its_known_faults(data, study):
    found = audit(study.read(data / "mumtaz").only(study.serves))
    assert found.people == 44
    assert set(found.same_period_controls) == {"H S16", "H S24", "H S25", "H S27"}
    assert found.predictors["recording date"] > 0.85
    assert {"H S30 EC.edf repeats H S27 EC.edf.", "MDD S34 EC.edf repeats MDD S33 EC.edf."} <= set(found.duplicates)
