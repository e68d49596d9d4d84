"""AWS: moto, with what it lacks added in `inside`, a metadata service, and nodes that boot for its instances."""

from harness.aws_cloud.cloud import Cloud

__all__ = ["Cloud"]
