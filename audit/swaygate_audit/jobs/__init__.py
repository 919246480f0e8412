"""One resumable job, and its parts: checkpoints, a journal, a pool of workers, a progress line."""

from swaygate_audit.jobs.checkpoints import digest, job_folder
from swaygate_audit.jobs.journal import Journal
from swaygate_audit.jobs.pool import for_each
from swaygate_audit.jobs.progress import Progress

__all__ = ["Journal", "Progress", "digest", "for_each", "job_folder"]
