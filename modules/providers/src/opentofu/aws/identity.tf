data "aws_partition" "current" {}

locals {
  # The provider cannot take a profile from a server, so the role stays for as long as control has it, without powers.
  has_role   = var.cluster.control != null || var.cluster.has_identity != null
  has_powers = var.cluster.control != null
  # IAM's names are the whole account's, and another region may have a cluster of this name.
  role_name = "muster-${substr(var.cluster.prefix, 0, 44)}-${substr(sha256("${var.cluster.name} ${var.cluster.region}"), 0, 8)}"

  arn_start = "arn:${data.aws_partition.current.partition}"
  ec2       = "${local.arn_start}:ec2:${var.cluster.region}:${local.account}"
  any_image = "${local.arn_start}:ec2:${var.cluster.region}::image/*"
  # Those by which a server is told from others are not among them.
  own_tags = { "aws:TagKeys" = ["muster_boot", "muster_image", "muster_keys"] }
  is_pool_server = {
    StringEquals = { "aws:ResourceTag/muster_id" = var.cluster.tags.muster_id, "aws:ResourceTag/muster_pool" = var.cluster.name }
    Null         = { "aws:ResourceTag/muster_cluster" = "true" }
  }

  for_pool = [
    {
      Sid      = "LaunchPoolServers"
      Action   = "ec2:RunInstances"
      Resource = "${local.ec2}:instance/*"
      Condition = {
        StringEquals = { "aws:RequestTag/muster_id" = var.cluster.tags.muster_id, "aws:RequestTag/muster_pool" = var.cluster.name }
        Null         = { "aws:RequestTag/muster_cluster" = "true" }
        ArnLike      = { "ec2:LaunchTemplate" = "${local.ec2}:launch-template/*" }
      }
    },
    {
      Sid       = "FromTheClustersTemplates"
      Action    = "ec2:RunInstances"
      Resource  = "${local.ec2}:launch-template/*"
      Condition = { StringEquals = { "aws:ResourceTag/muster_id" = var.cluster.tags.muster_id } }
    },
    {
      # The interface decides the subnet and the groups, which may be another account's.
      Sid    = "WithWhatALaunchNeeds"
      Action = "ec2:RunInstances"
      Resource = [
        local.any_image, "${local.ec2}:volume/*", "${local.ec2}:placement-group/*",
        "${local.arn_start}:ec2:${var.cluster.region}:*:subnet/*", "${local.arn_start}:ec2:${var.cluster.region}:*:security-group/*",
      ]
    },
    {
      Sid       = "TagAtLaunch"
      Action    = "ec2:CreateTags"
      Resource  = "${local.ec2}:instance/*"
      Condition = { StringEquals = { "ec2:CreateAction" = "RunInstances" } }
    },
    {
      Sid       = "TagAndDeletePoolServers"
      Action    = ["ec2:CreateTags", "ec2:TerminateInstances"]
      Resource  = "${local.ec2}:instance/*"
      Condition = merge(local.is_pool_server, { "ForAllValues:StringEquals" = local.own_tags })
    },
  ]
  for_spot = [{
    Sid       = "MakeTheAccountsFirstSpotRequest"
    Action    = "iam:CreateServiceLinkedRole"
    Resource  = "${local.arn_start}:iam::${local.account}:role/aws-service-role/spot.amazonaws.com/*"
    Condition = { StringEquals = { "iam:AWSServiceName" = "spot.amazonaws.com" } }
  }]
  for_rebuilds = [{
    Sid       = "WithWhatARebuildNeeds"
    Action    = "ec2:CreateReplaceRootVolumeTask"
    Resource  = [local.any_image, "${local.ec2}:volume/*", "${local.ec2}:replace-root-volume-task/*"]
    Condition = { Null = { "aws:ResourceTag/muster_cluster" = "true" } }
  }]
  statements = concat(
    [{
      Sid       = "Look"
      Action    = ["ec2:DescribeInstances", "ec2:DescribeImages", "ec2:DescribeReplaceRootVolumeTasks"]
      Resource  = "*"
      Condition = { StringEquals = { "ec2:Region" = var.cluster.region } }
    }],
    [for it in local.for_pool : it if length(var.cluster.pool) > 0],
    [for it in local.for_spot : it if anytrue([for node in var.cluster.pool : node.spot != null])],
    [for it in local.for_rebuilds : it if length(local.rebuilds) > 0],
  )

  # These name each interface and server, and a policy has room for 6,144 characters.
  host_statements = merge(
    {
      for n, hosts in chunklist(keys(var.cluster.pool), 80) : "pool-${n}" => {
        Action   = "ec2:RunInstances"
        Resource = [for host in hosts : "${local.arn_start}:ec2:*:*:network-interface/${aws_network_interface.port[host].id}"]
      }
    },
    {
      for n, hosts in chunklist(local.rebuilds, 90) : "rebuild-${n}" => {
        Action = [
          "ec2:StopInstances", "ec2:ModifyInstanceAttribute", "ec2:StartInstances", "ec2:CreateReplaceRootVolumeTask", "ec2:CreateTags",
        ]
        Resource = [for host in hosts : "${local.arn_start}:ec2:*:*:instance/${aws_instance.server[host].id}"]
        Condition = {
          "ForAllValues:StringEquals"    = local.own_tags
          StringEqualsIgnoreCaseIfExists = { "ec2:Attribute" = "UserData" }
        }
      }
    },
  )
}

resource "aws_iam_role" "control" {
  count       = local.has_role ? 1 : 0
  name        = local.role_name
  description = "Made by Muster"
  tags        = var.cluster.tags
  depends_on  = [terraform_data.mark]
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = data.aws_service_principal.ec2[0].name } }]
  })
}

data "aws_service_principal" "ec2" {
  count        = local.has_role ? 1 : 0
  service_name = "ec2"
}

resource "aws_iam_instance_profile" "control" {
  count = local.has_role ? 1 : 0
  name  = local.role_name
  role  = aws_iam_role.control[0].name
  tags  = var.cluster.tags
}

resource "aws_iam_role_policy" "control" {
  count  = local.has_powers ? 1 : 0
  name   = "control"
  role   = aws_iam_role.control[0].name
  policy = jsonencode({ Version = "2012-10-17", Statement = [for it in local.statements : merge(it, { Effect = "Allow" })] })

  lifecycle {
    precondition {
      condition     = length(local.obstacles) == 0
      error_message = "EC2 cannot rebuild these in place; use adhoc/rebuild.yml for them. ${join(". ", local.obstacles)}."
    }
  }
}

resource "aws_iam_policy" "hosts" {
  for_each    = { for key, it in local.host_statements : key => it if local.has_powers }
  name        = "${local.role_name}-${each.key}"
  description = "Made by Muster"
  policy      = jsonencode({ Version = "2012-10-17", Statement = [merge(each.value, { Effect = "Allow" })] })
  tags        = var.cluster.tags
  depends_on  = [terraform_data.mark]
}

resource "aws_iam_role_policy_attachment" "hosts" {
  for_each   = aws_iam_policy.hosts
  role       = aws_iam_role.control[0].name
  policy_arn = each.value.arn
}
