"""Two of EC2's quotas. moto has only those of VPCs."""

from moto.servicequotas.exceptions import NoSuchResource
from moto.servicequotas.models import ServiceQuotasBackend

QUOTAS = {
    "L-1216C47A": ("Running On-Demand Standard (A, C, D, H, I, M, R, T, Z) instances", 32.0),
    "L-34B43A08": ("All Standard (A, C, D, H, I, M, R, T, Z) Spot Instance Requests", 5.0),
}


def get_service_quota(_, service_code, quota_code):
    if service_code != "ec2" or quota_code not in QUOTAS:
        raise NoSuchResource
    name, value = QUOTAS[quota_code]
    return {"ServiceCode": service_code, "QuotaCode": quota_code, "QuotaName": name, "Value": value}


ServiceQuotasBackend.get_service_quota = get_service_quota
