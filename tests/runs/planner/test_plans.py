"""What is planned and what is refused, case by case. Dates are days of one month."""

from dataclasses import replace
from datetime import date

from apps.runs.planner import PlannerRequest, PlannerState, TableState, VersionKey, plan
from lineage.messages import Message
from lineage.model import Job, Mode, Read, Write


def on(number):
    return date(2024, 3, number)


def days(first, last):
    return {on(number) for number in range(first, last + 1)}


def job(table, *reads, mode=Mode.PARTITION, path="", **options):
    reads = [Read(each, 0, 0) if isinstance(each, str) else each for each in reads]
    return Job(table, "", 1, reads=reads, writes=[Write(table, mode, path)], **options)


def dated(first, last, /, **options):
    return TableState(True, days(first, last), **options)


def undated(first, last, kept_from=None, **options):
    checkpoints = days(kept_from or first, last)
    return TableState(False, days(first, last), loaded_through=on(last), checkpoints=checkpoints, **options)


def wrong(table, *numbers):
    return PlannerRequest(wrong={VersionKey(table, on(number)) for number in numbers})


def load(*numbers):
    return PlannerRequest(load=set(map(on, numbers)))


def told(made):
    steps = ((step.action, step.name, step.date.day if step.date else "empty") for step in made.steps)
    return [f"{action} {name} {when}".removeprefix("run ") for action, name, when in steps]


def reasons(made):
    return " ".join(map(str, made.refusal.reasons))


TOTAL = job("total", "ods", Read("total", before_write=True), mode=Mode.CUMULATIVE)
FILES = job("ods", mode=Mode.FILES, path="/in")


def test_a_load_runs_what_has_not_succeeded_writers_first():
    jobs = [job("ads", "dws"), job("dws", "dwd", "calendar"), job("dwd", "ods")]
    made = plan(PlannerState(jobs, {"ods": dated(1, 1), "dwd": dated(1, 1)}), load(1, 2))
    assert told(made) == ["dws 1", "ads 1", "dwd 2", "dws 2", "ads 2"]
    assert [step.awaits for step in made.steps] == [(), (), (VersionKey("ods", on(2)),), (), ()]
    assert made.constants == ("calendar",)


def test_a_failed_run_holds_only_what_reads_it():
    jobs = [job("a", "ods"), job("b", "ods"), job("c", "a")]
    steps = plan(PlannerState(jobs, {"ods": dated(1, 2)}), load(1, 2)).steps
    assert [step.needs for step in steps] == [(), (), (0,), (), (), (3,)]
    assert not any(step.after for step in steps)


def test_a_window_decides_how_far_a_wrong_date_reaches():
    jobs = [job("week", Read("ods", -6, 0)), job("other", "elsewhere")]
    made = plan(PlannerState(jobs, {"ods": dated(1, 20), "week": dated(1, 20)}), wrong("ods", 3))
    assert told(made) == [f"week {number}" for number in range(3, 10)]
    assert str(made.steps[0].reason) == "It reads ods, which changes."
    assert made.stale == {VersionKey("week", when) for when in days(3, 9)}


def test_a_cumulative_table_is_rewound_and_a_snapshot_is_made_once():
    jobs = [TOTAL, job("top", "total", mode=Mode.SNAPSHOT)]
    made = plan(
        PlannerState(jobs, {"ods": dated(1, 5), "total": undated(1, 5), "top": undated(1, 5)}),
        wrong("ods", 4),
    )
    assert told(made) == ["restore total 3", "total 4", "total 5", "restore total 5", "top 5"]
    assert (made.steps[3].needs, made.steps[3].after) == ((), (2,))  # for a replay that fails
    assert made.discard == {VersionKey(name, when) for name in ("total", "top") for when in days(4, 5)}


def test_an_undated_input_is_read_as_of_the_date_and_then_put_back():
    tables = {"ods": dated(1, 5), "total": undated(1, 5), "report": dated(1, 5)}
    made = plan(PlannerState([TOTAL, job("report", "total")], tables), wrong("report", 2))
    assert told(made) == ["restore total 2", "report 2", "restore total 5"]
    assert (made.steps[2].needs, made.steps[2].after) == ((), (0, 1))


def test_expired_checkpoints_are_rebuilt_from_nothing():
    made = plan(
        PlannerState([TOTAL], {"ods": dated(1, 3), "total": undated(1, 3, kept_from=3)}), wrong("ods", 2)
    )
    assert told(made) == ["restore total empty", "total 1", "total 2", "total 3", "restore total 3"]


def test_after_takeover_the_table_is_saved_and_no_date_is_skipped():
    tables = {"ods": dated(1, 9), "total": TableState(takeover=on(5), loaded_through=on(5))}
    assert told(plan(PlannerState([TOTAL], tables), load(4, 8))) == [
        "save total 5",
        "total 6",
        "total 7",
        "total 8",
    ]


def test_the_partitions_of_a_cumulative_job_are_taken_over_with_it():
    both = job("total", "ods", mode=Mode.CUMULATIVE)
    both.writes.append(Write("daily", Mode.PARTITION))
    jobs = [both, job("report", Read("daily", None, 0))]
    tables = {"ods": dated(1, 6), "total": TableState(takeover=on(5), loaded_through=on(5))}
    made = plan(PlannerState(jobs, tables), load(6))
    assert not made.refusal
    assert [(each.name, each.date) for each in made.steps if each.action == "run"] == [
        ("total", on(6)),
        ("report", on(6)),
    ]


def test_state_from_before_takeover_is_refused_and_the_safe_part_offered():
    jobs = [TOTAL, job("report", "total"), job("dwd", "ods")]
    tables = dict.fromkeys(["ods", "report", "dwd"], dated(1, 7)) | {"total": undated(5, 7, takeover=on(5))}
    made = plan(PlannerState(jobs, tables), wrong("ods", 5))
    assert "takeover on 2024-03-05" in reasons(made)
    assert (told(made), made.refusal.wrong, made.discard) == (["dwd 5"], ("report", "total"), set())


def test_a_rerun_over_source_data_that_is_gone_is_refused():
    jobs = [job("week", Read("ods", -6, 0))]
    made = plan(
        PlannerState(jobs, {"ods": dated(3, 9, dropped=days(1, 2)), "week": dated(1, 9)}), wrong("week", 8, 9)
    )
    assert reasons(made).startswith("week reads ods for 2024-03-02, and that partition is gone. Put it back")
    assert told(made) == ["week 9"]


def test_source_data_that_went_before_takeover_is_not_taken_for_empty():
    tables = {"ods": dated(5, 9), "dwd": dated(1, 9, takeover=on(9))}
    assert "is gone" in reasons(plan(PlannerState([job("dwd", "ods")], tables), wrong("dwd", 2)))
    tables["ods"] = dated(5, 9, first=on(5))
    assert told(plan(PlannerState([job("dwd", "ods")], tables), wrong("dwd", 2))) == ["dwd 2"]


def test_an_old_gap_does_not_stop_the_daily_load():
    tables = {"ods": dated(1, 6), "dwd": TableState(True, days(1, 5) - {on(3)}, takeover=on(5))}
    made = plan(PlannerState([job("dwd", "ods"), job("all", Read("dwd"))], tables), load(6))
    assert told(made) == ["dwd 6", "all 6"]


def test_reads_are_limited_only_where_later_partitions_may_exist():
    state = PlannerState([job("all", Read("ods"))], {"ods": dated(1, 3), "all": dated(1, 3)})
    # The next partition of an external input may come while the run waits.
    assert [step.future_filters for step in plan(state, wrong("ods", 2)).steps] == [("ods",), ("ods",)]
    own = replace(state, jobs=[*state.jobs, job("ods")])
    assert [step.future_filters for step in plan(own, wrong("ods", 2)).steps] == [(), ("ods",), ()]
    state = replace(state, cannot_limit=lambda job, table: Message("It samples."))
    assert reasons(plan(state, wrong("ods", 2))) == "It samples."
    assert plan(state, wrong("ods", 3)).refusal is None


def test_moved_files_are_loaded_again_only_when_asked():
    state = PlannerState(
        [FILES, job("dwd", "ods")], {"ods": dated(2, 3, dropped={on(1)}), "dwd": dated(1, 3)}
    )
    assert "moved the files" in reasons(plan(state, wrong("dwd", 1)))
    assert told(plan(state, wrong("ods", 1))) == ["ods 1", "dwd 1"]


def test_an_interrupted_move_is_taken_up_like_any_other_run():
    state = PlannerState([FILES], {"ods": dated(1, 2, interrupted={on(2)})})
    assert told(plan(state, load(3))) == ["ods 2", "ods 3"]


def test_a_cycle_is_refused_and_the_rest_goes_on():
    made = plan(PlannerState([job("a", "b"), job("b", "a"), job("c", "b"), job("d")], {}), load(1))
    assert "none can go first: a, b." in reasons(made)
    assert (told(made), made.refusal.wrong) == (["d 1"], ("a", "b", "c"))


def test_reading_yesterday_makes_no_cycle():
    made = plan(PlannerState([job("b", "a"), job("a", Read("b", -1, -1))], {}), load(1, 2))
    assert told(made) == ["a 1", "b 1", "a 2", "b 2"]


def test_two_writers_of_a_table_are_refused():
    made = plan(PlannerState([job("a"), replace(job("a"), name="copy"), job("b", "a")], {}), load(1))
    assert told(made) == []
    assert reasons(made).startswith("a and copy both write a. Press “Make this the active job”")


def test_a_job_that_cannot_run_is_awaited_in_a_load_and_refused_in_a_rerun():
    jobs = [job("hourly", "ods", missing=Message("It is hourly.")), job("daily", "hourly")]
    state = PlannerState(jobs, dict.fromkeys(["ods", "hourly", "daily"], dated(1, 1)))
    [step] = plan(state, load(2)).steps
    assert step.awaits == (VersionKey("hourly", on(2)),)
    assert plan(state, wrong("ods", 1)).refusal.wrong == ("daily", "hourly")


def test_a_held_table_and_dates_before_the_first_do_not_run():
    tables = {"total": TableState(hold=Message("Say where it stands.")), "dwd": dated(1, 1, first=on(3))}
    state = PlannerState([TOTAL, job("dwd")], tables)
    made = plan(state, load(2, 3))
    assert (told(made), reasons(made)) == (["dwd 3"], "Say where it stands.")
    assert "before its first date, 2024-03-03" in reasons(plan(state, wrong("dwd", 1)))


def test_stored_marks_join_every_plan():
    tables = dict.fromkeys(["ods", "dwd"], dated(1, 3))
    assert told(plan(PlannerState([job("dwd", "ods")], tables, {VersionKey("dwd", on(1))}), load(4))) == [
        "dwd 1",
        "dwd 4",
    ]


def test_only_dates_that_take_their_files_from_one_folder_keep_their_order():
    jobs = [
        FILES,
        job("dated", mode=Mode.FILES, path="/in/${date}", scratch=["tmp"]),
        job("c", scratch=["tmp"]),
    ]
    assert [step.after for step in plan(PlannerState(jobs, {}), load(1, 2)).steps] == [
        (),
        (),
        (),
        (0,),
        (),
        (),
    ]


def test_a_replay_is_refused_if_a_job_of_it_could_not_run():
    tables = {"ods": dated(1, 3), "total": undated(1, 3)}
    made = plan(PlannerState([TOTAL], tables, unready={"total": Message("ods is gone.")}), wrong("total", 2))
    assert (told(made), made.discard, made.stale) == ([], set(), set())
    assert "ods is gone." in reasons(made)


def test_a_rewind_waits_for_the_inputs_of_its_whole_replay():
    total = job("total", "dwd", Read("total", before_write=True), mode=Mode.CUMULATIVE)
    tables = {"ods": dated(1, 3), "dwd": dated(1, 3), "total": undated(1, 3)}
    made = plan(PlannerState([job("dwd", "ods"), total], tables), wrong("ods", 2, 3))
    assert told(made)[:5] == ["dwd 2", "restore total 1", "total 2", "dwd 3", "total 3"]
    assert (made.steps[1].needs, made.steps[1].after) == ((0,), (3,))


def test_a_window_waits_for_the_date_that_is_missing_from_it():
    state = PlannerState([job("week", Read("ods", -6, 0))], {"ods": TableState(True, {on(1), on(3)})})
    assert [step.awaits for step in plan(state, load(2, 3)).steps] == [(VersionKey("ods", on(2)),)] * 2


def test_a_rerun_is_not_refused_for_another_tables_trouble():
    tables = {"ods": dated(1, 2), "a": dated(1, 2), "b": dated(1, 1, hold=Message("Not yet."))}
    made = plan(
        PlannerState([job("a", "ods"), job("b", "ods")], tables, {VersionKey("b", on(2))}), wrong("a", 1)
    )
    assert (told(made), made.refusal) == (["a 1"], None)


def test_the_old_dates_of_a_failing_job_need_its_newest():
    tables = {"ods": dated(1, 3), "dwd": TableState(True, failed=days(1, 2))}
    made = plan(
        PlannerState([job("dwd", "ods")], tables, {VersionKey("dwd", when) for when in days(1, 2)}), load(3)
    )
    assert (told(made), [step.needs for step in made.steps]) == (
        ["dwd 3", "dwd 1", "dwd 2"],
        [(), (0,), (0,)],
    )


def test_filling_a_gap_for_one_reader_repairs_the_others():
    jobs = [job("dwd", "ods"), job("new", Read("dwd", -2, 0)), job("old", Read("dwd", -1, 0))]
    gapped = TableState(True, {on(1), on(3)})
    made = plan(PlannerState(jobs, {"ods": dated(1, 3), "dwd": gapped, "old": gapped}), load(3))
    assert told(made) == ["dwd 2", "new 3", "old 3"]
