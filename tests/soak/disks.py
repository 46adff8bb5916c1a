"""Two implementations of a simulated full disk."""

import os
import resource
import shutil
import subprocess

MOUNT_THEN_RUN = 'mount -t tmpfs -o size=768m tmpfs "$0" && exec "$@"'


def get_private_tmpfs_prefix(directory):
    """Returns a command prefix that mounts a private tmpfs at `directory`, or None if that is not permitted."""
    prefix = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", MOUNT_THEN_RUN, directory]
    is_allowed = shutil.which("unshare") and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    return prefix if is_allowed else None


class Tmpfs:
    name = "a tmpfs, filled by a preallocated file"

    def __init__(self, directory):
        self.filler_path = directory / "ballast"
        self.is_full = False

    def fill(self, free_bytes):
        self.is_full = True
        status = os.statvfs(self.filler_path.parent)
        with self.filler_path.open("wb") as file:
            size = status.f_bavail * status.f_frsize - free_bytes
            while size > 0:
                try:
                    os.posix_fallocate(file.fileno(), 0, size)
                    return
                except OSError:  # Another process allocated space concurrently.
                    size -= 1 << 16

    def release_space(self):
        self.filler_path.unlink()
        self.is_full = False

    def apply_to(self, pid):
        pass


class FileSizeLimit:
    name = "RLIMIT_FSIZE on the stream"

    def __init__(self):
        self.release_space()

    def fill(self, free_bytes):
        self.is_full, self.limit = True, free_bytes

    def release_space(self):
        self.is_full, self.limit = False, resource.RLIM_INFINITY

    def apply_to(self, pid):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (self.limit, resource.RLIM_INFINITY))
