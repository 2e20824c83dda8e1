source: fds
