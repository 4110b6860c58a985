import os

import pytest

from ccdd.kernel_cache import private_folder


def test_the_cache_folder_is_private_and_lasts(tmp_path):
    folder = private_folder(tmp_path)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert private_folder(tmp_path) == folder


def test_a_folder_that_others_could_fill_is_refused(tmp_path):
    folder = private_folder(tmp_path)
    folder.chmod(0o777)
    with pytest.raises(PermissionError):
        private_folder(tmp_path)
    folder.rmdir()
    folder.symlink_to(tmp_path)
    with pytest.raises(PermissionError):
        private_folder(tmp_path)


def test_another_users_folder_is_refused(tmp_path, monkeypatch):
    other = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)
    with pytest.raises(PermissionError):
        private_folder(tmp_path)
