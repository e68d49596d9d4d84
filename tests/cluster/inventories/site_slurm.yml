---
# Lists that replace Muster's, rivals of its settings, numbers in quotes, and paths of another distribution.
slurm_config:
  SlurmctldParameters: [reboot_from_controller]
  RebootProgram: /opt/site/bin/reimage
  HealthCheckProgram: /opt/site/bin/check
  ResumeTimeout: 240
  LaunchParameters: use_interactive_step
  FirstJobId: "7000000"
  PropagateResourceLimits: NONE
  ReturnToService: "1"
  SlurmctldPidFile: /var/run/controller.pid
  SlurmdPidFile: /var/run/node.pid
  SlurmctldLogFile: /var/log/controller.log
  SlurmdSpoolDir: /var/spool/site/slurmd
  SwitchType: switch/none
  TaskPlugin: task/affinity
  SelectTypeParameters: CR_Core
  PriorityType: priority/multifactor
  PriorityDecayHalfLife: 10-0
  PriorityWeightFairshare: "5000"
  MessageTimeout: "60"
  EnforcePartLimits: ALL
  SchedulerParameters: [bf_continue, bf_interval=20, max_rpc_cnt=100]
  AccountingStorageEnforce: [safe]
