"""Where a result goes: files and the job summary, the pull request, and the drift issue."""
