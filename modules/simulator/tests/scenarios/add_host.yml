- title: Add cpu-4
  set: {compute: {children: {cpu: {hosts: {cpu-4: {}}}}}}
- title: The same inventory again
