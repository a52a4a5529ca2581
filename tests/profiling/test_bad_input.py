"""The program behaves as it would alone, and whatever goes wrong is said in plain words."""

import json
import os
import resource
import signal
import subprocess

import pytest

from launchcfg import InputError, Profile, profile
from tests.support.command_line import launchcfg
from tests.support.profiling import LAUNCHCFG, by_kernel, command, opencl_program

NO_REPLAY = "--snapshot-limit", "1K"


def test_input_output_and_status_pass_through_and_no_launch_is_said():
    outcome = command("profile", "--", "sh", "-c", "cat; echo aside >&2; exit 7", stdin="--json\n")
    assert outcome.status == 7 and outcome.out.startswith("--json\n") and "aside" in outcome.err
    assert "launched no kernel" in outcome.out and "run twice" in outcome.err


def test_every_run_gets_the_piped_input_and_the_limit_is_named():
    outcome = command("profile", "--json", *NO_REPLAY, *opencl_program(), "counted", stdin="3")
    (launch,) = outcome.document["launches"]
    assert (launch["count"], outcome.document["warnings"]) == (3, [])
    assert "1,048,576 bytes" in launch["reason"] and "--snapshot-limit" in launch["reason"]


def test_a_hidden_run_that_may_wait_for_the_keyboard_says_so():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"3\n3\n")
    words = *LAUNCHCFG, "profile", *NO_REPLAY, *opencl_program(), "counted"
    ended = subprocess.run(words, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard), os.close(terminal)
    assert ended.returncode == 0 and "type the same input again" in ended.stderr


def test_child_processes_are_added_up():
    script = 'echo 2 | "$@" counted; echo 4 | "$@" counted'
    found = profile(["sh", "-c", script, "sh", *opencl_program()], trace_only=True)
    assert [(each.kernel, each.count) for each in found.launches] == [("scale", 6)]
    assert found.predicted_saving_us is None


def test_a_second_run_that_launches_differently_is_said(tmp_path):
    script = 'if [ -e "$0" ]; then exec "$@" half; fi; touch "$0"; exec "$@" once'
    outcome = command("profile", "--json", "sh", "-c", script, tmp_path / "ran", *opencl_program())
    assert "did not make this launch" in by_kernel(outcome.document)["scale"]["reason"]
    assert "launched differently in its second run" in outcome.err


def test_advice_is_withdrawn_if_the_confirming_run_fails(tmp_path):
    script = 'echo >>"$0"; "$@" once && [ $(wc -l <"$0") -lt 3 ]'
    words = "--confirm", "-o", tmp_path / "p", "sh", "-c", script, tmp_path / "runs"
    outcome = command("profile", "--json", *words, *opencl_program())
    assert "exit status was 1, not 0" in by_kernel(outcome.document)["scale"]["reason"]
    assert Profile.load(tmp_path / "p").winners == [] and "withdrawn" in outcome.err


def test_a_crash_leaves_the_trace_and_runs_nothing_again():
    outcome = command("profile", "--json", *opencl_program(), "crash")
    assert outcome.status == outcome.document["exit_status"] == 128 + signal.SIGSEGV
    assert by_kernel(outcome.document)["scale"]["count"] == 5
    assert "SIGSEGV" in outcome.err and "running it again" not in outcome.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program_and_leaves_the_trace(number):
    words = *LAUNCHCFG, "profile", "--json", *opencl_program(), "wait"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    # A shell starts a background job with SIGINT ignored, and so may have started this test.
    reset = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(words, **pipes, start_new_session=True, preexec_fn=reset) as process:
        assert b"launched\n" in iter(process.stderr.readline, b"")
        process.send_signal(number)
        document = json.loads(process.stdout.read())
    assert (process.returncode, document["interrupted"]) == (128 + number, True)
    assert by_kernel(document)["scale"]["count"] == 5


def test_a_kill_during_the_replay_leaves_a_result_and_no_snapshots(tmp_path):
    words = *LAUNCHCFG, "profile", "--json", *opencl_program()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(words, **pipes, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        assert any(b"replaying" in line for line in process.stderr)
        process.terminate()
        document = json.loads(process.stdout.read())
    assert (process.returncode, document["interrupted"]) == (128 + signal.SIGTERM, True)
    assert not list(tmp_path.glob("launchcfg-profile-*"))


def test_input_that_the_disk_cannot_keep_still_reaches_the_first_run_whole():
    script = 'cksum; ulimit -S -f unlimited; exec "$@" once'
    words = *LAUNCHCFG, "profile", "sh", "-c", script, "sh", *opencl_program()
    data = bytes(range(251)) * 40_000
    limits = 8_000_001, resource.RLIM_INFINITY
    ended = subprocess.run(
        words,
        input=data,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits),
    )
    assert ended.stdout.startswith(subprocess.check_output("cksum", input=data))
    assert ended.returncode == 2 and b"cannot keep the program's input" in ended.stderr


def test_a_closed_standard_output_stays_closed():
    found = profile(["sh", "-c", '"$@" talkative >&-', "sh", *opencl_program()], trace_only=True)
    assert (found.exit_status, found.launches[0].count) == (0, 5)


def test_a_profile_with_a_launch_of_no_threads_opens(tmp_path):
    found = profile([*opencl_program(), "empty"], output=tmp_path / "p", trace_only=True)
    assert found.launches[1].global_size == 0
    assert Profile.load(tmp_path / "p").launches == found.launches
    assert launchcfg("report", tmp_path / "p", "-o", tmp_path / "page.html").status == 0


def test_a_status_that_no_fatal_signal_gives_is_no_crash():
    assert "exit status was 156" in command("profile", "sh", "-c", "exit 156").out


def test_a_compiler_with_an_open_quote_is_one_error(tmp_path):
    outcome = command("profile", "true", LAUNCHCFG_CACHE_DIR=tmp_path, CC='"cc')
    assert outcome.status == 2 and "CC is no command" in outcome.err


def test_with_no_compiler_it_says_what_to_install(tmp_path):
    outcome = command("profile", "/bin/true", PATH=tmp_path, LAUNCHCFG_CACHE_DIR=tmp_path, CC="")
    assert outcome.status == 3 and "install gcc" in outcome.err


def test_a_cache_whose_path_the_loader_would_split_still_serves(tmp_path, tracer_cache):
    (store := tmp_path / "a b:c").symlink_to(tracer_cache)
    words = "profile", "--json", "--trace-only", *opencl_program(), "once"
    outcome = command(*words, LAUNCHCFG_CACHE_DIR=store)
    assert (outcome.err, by_kernel(outcome.document)["scale"]["count"]) == ("right\n", 5)


def test_another_profiler_around_it_is_named(monkeypatch):
    monkeypatch.setenv("CUDA_INJECTION64_PATH", "/opt/nsight/libinjection.so")
    with pytest.raises(InputError, match="another profiler is attached"):
        profile(["true"])


def test_nothing_is_lost_to_a_wrong_folder_or_command(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in launchcfg("profile", "-o", tmp_path, "true").err
    assert "is a file" in launchcfg("profile", "-o", tmp_path / "notes.txt", "true").err
    assert "cannot run" in launchcfg("profile", "-o", tmp_path / "new", "./no-such-app").err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    launchcfg("profile", "-o", tmp_path / "old", "true")
    assert launchcfg("profile", "-o", tmp_path / "old", "./no-such-app").status == 2
    assert Profile.load(tmp_path / "old").command == ("true",)


@pytest.mark.parametrize(
    "words, message",
    [
        (["profile"], "name the program"),
        (["profile", "--trace-only", "--confirm", "true"], "a trace alone"),
        (["profile", "--snapshot-limit", "lots", "true"], "--snapshot-limit"),
        (["profile", "--snapshot-limit", "1e400", "true"], "--snapshot-limit"),
        (["profile", "-k", " ", "true"], "pattern is empty"),
        (["run", "nowhere", "--", "true"], "there is no profile in nowhere"),
        (["run", "nowhere"], "name the folder and the program"),
    ],
)
def test_a_wrong_command_line_is_one_error(words, message):
    outcome = launchcfg(*words)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err
