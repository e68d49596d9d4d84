
-- Slurm would let a job that is over its budget wait, with no word of why. This refuses it.
local sites_submit, sites_modify = slurm_job_submit, slurm_job_modify

-- The command `muster budgets` writes what is left each minute, in minutes.
local function balance_of(qos)
  local file = io.open("/run/muster-budgets")
  if not file then return nil end
  local found
  for line in file:lines() do
    local name, account, cpus, gpus, renewal = line:match("^(%S+) (%S+) (%S+) (%S+) (%S+)$")
    if name == qos then found = {account = account, CPU = tonumber(cpus), GPU = tonumber(gpus), renewal = renewal} end
  end
  file:close()
  return found
end

local function given(value, unset)
  if value and value ~= unset and value > 0 then return value end
end

local function gpus_in(request)
  local count = 0
  for member in (request or ""):gmatch("[^,]+") do
    if member:match("^gres[/:]gpu$") or member:match("^gres[/:]gpu[:=]") then
      count = count + (tonumber(member:match("[:=](%d+)$")) or 1)
    end
  end
  return count
end

-- The least that the job can get.
local function least_of(job)
  local nodes, tasks = given(job.min_nodes, slurm.NO_VAL) or 1, given(job.num_tasks, slurm.NO_VAL) or 1
  return {
    CPU = given(job.min_cpus, slurm.NO_VAL) or 1,
    GPU = math.max(gpus_in(job.tres_per_job), nodes * gpus_in(job.tres_per_node), tasks * gpus_in(job.tres_per_task)),
  }
end

local function minutes_of(job, partitions)
  local asked = given(job.time_min, slurm.NO_VAL) or given(job.time_limit, slurm.NO_VAL)
  if asked then return asked, "" end
  local least
  for name, partition in pairs(partitions) do
    local is_chosen = job.partition and ("," .. job.partition .. ","):find("," .. name .. ",", 1, true)
    if is_chosen or (not job.partition and partition.flag_default == 1) then
      least = math.min(least or math.huge, given(partition.default_time, slurm.NO_VAL) or partition.max_time)
    end
  end
  return least or 1, ", since it gives no --time"
end

local function refusal(job, partitions)
  local balance = balance_of(job.qos or job.default_qos)
  if not balance then return nil end
  local counts, minutes, why = least_of(job), minutes_of(job, partitions)
  for _, kind in ipairs({"CPU", "GPU"}) do
    local left, count = balance[kind], counts[kind]
    if left and count * minutes > left then
      local start = string.format("The account %s has %.1f %s hours left of its budget until %s.",
        balance.account, left / 60, kind, balance.renewal)
      if left < count then return start .. " Wait until then, or ask the cluster's admin for more." end
      return start .. string.format(" This job may need %.1f%s. With as many %ss, --time=%d or less fits.",
        count * minutes / 60, why, kind, math.floor(left / count))
    end
  end
end

function slurm_job_submit(job, partitions, uid)
  if sites_submit then
    local verdict = sites_submit(job, partitions, uid)
    if verdict ~= slurm.SUCCESS then return verdict end
  end
  local words = refusal(job, partitions)
  if not words then return slurm.SUCCESS end
  slurm.log_user("%s", words)
  return slurm.ESLURM_ACCOUNTING_POLICY or slurm.ERROR
end

slurm_job_modify = sites_modify or function() return slurm.SUCCESS end
