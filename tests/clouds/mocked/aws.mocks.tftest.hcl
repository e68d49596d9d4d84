mock_provider "aws" {
  mock_data "aws_availability_zones" {
    defaults = { names = ["eu-west-1b", "eu-west-1a"] }
  }
  mock_data "aws_ec2_instance_type" {
    defaults = { default_vcpus = 2, memory_size = 8192, efa_supported = true, hypervisor = "nitro" }
  }
  mock_data "aws_ami_ids" {
    defaults = { ids = ["ami-0new", "ami-0old"] }
  }
  mock_data "aws_ebs_volume" {
    defaults = { availability_zone = "eu-west-1a" }
  }
  mock_data "aws_vpcs" {
    defaults = { ids = ["vpc-0123"] }
  }
  mock_data "aws_subnets" {
    defaults = { ids = ["subnet-0123"] }
  }
  mock_data "aws_subnet" {
    defaults = { availability_zone = "eu-west-1a", cidr_block = "10.8.0.0/24" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws-us-gov" }
  }
  mock_data "aws_ami" {
    defaults = {
      root_device_name      = "/dev/xvda"
      block_device_mappings = [{ device_name = "/dev/xvda", ebs = { volume_size = "32" }, no_device = "", virtual_name = "" }]
    }
  }
  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws-us-gov:iam::123456789012:policy/hosts" }
  }
  mock_resource "aws_network_interface" {
    defaults = { id = "eni-0123456789abcdef0" }
  }
}
