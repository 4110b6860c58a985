import os

from ccdd.workers import run_jobs


def test_a_crash_fails_only_its_own_job():
    jobs = ["true", "kill -9 $PPID", "true ", "exit 1"]
    results = run_jobs(os.system, jobs, 2, lambda job: f"crashed on {job}")
    assert sorted(map(str, results)) == ["0", "0", "256", "crashed on kill -9 $PPID"]
