- title: cpu-0 is stopped, and cpu-1 and cpu-2 are in error
  stopped: [cpu-0]
  in_error: [cpu-1, cpu-2]
- title: The same inventory again
- title: Replace them, as the warning advises
  extra_vars: {cluster_replace: "cpu-1,cpu-2"}
