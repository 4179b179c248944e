"""Targets that are rented by the hour."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gpuci.config.targets import LeasedTarget, Target
from gpuci.config.values import Dollars, Gigabytes, GpuMemory, Name, Seconds, lower, problem_at

DiskSize = Annotated[Gigabytes, Field(ge=1)]


class CloudTarget(LeasedTarget):
    wait_limit: Seconds = 900
    """How long to wait for each machine."""
    max_price: Dollars | None = None
    """The most that one machine may cost, in US dollars an hour."""
    max_cost: Annotated[Dollars, Field(gt=0)] | None = None
    """Its work ends once its machines have cost this many US dollars in a run."""

    @property
    def is_rented(self) -> bool:
        return True

    @property
    def gpus_to_come(self) -> int | None:
        return self.gpu_count if self.is_rented else None


class RunPodTarget(CloudTarget):
    volume_size: Gigabytes = 0
    """A volume at /workspace, in GB. Default: none."""
    disk_size: DiskSize = 50
    """In GB."""
    image: Name | None = None
    cloud: Annotated[Literal["secure", "community"], BeforeValidator(lower)] = "secure"


class LambdaTarget(CloudTarget):
    region: Name | None = None
    ssh_key_name: Name | None = None
    """A key of the account, to use in place of a throw-away one."""

    @property
    def expected_gpu(self) -> str | None:
        """`gpu` may be an instance type, such as gpu_1x_h100_pcie."""
        return self.gpu and re.sub(r"(?i)^gpu_\d+x_|_n$", "", self.gpu)

    @property
    def gpus_to_come(self) -> int | None:
        in_type = re.match(r"(?i)gpu_(\d+)x_", self.gpu or "")
        return int(in_type[1]) if in_type else self.gpu_count


class VastTarget(CloudTarget):
    min_gpu_ram: GpuMemory | None = None
    """In GB, for each GPU."""
    disk_size: DiskSize = 50
    """In GB."""
    image: Name | None = None


class BrevTarget(CloudTarget):
    instance_name: Name | None = None
    """A machine that you already have. It is used as it is, and never deleted."""

    @property
    def is_rented(self) -> bool:
        return not self.instance_name

    @model_validator(mode="after")
    def _one_is_not_rented(self) -> Self:
        for key in ("count", "max_price", "max_cost") if self.instance_name else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                message = "this is for machines that gpuci rents. Remove it, or `instance_name`."
                raise problem_at(key, message=message)
        return self


class SkyPilotTarget(CloudTarget):
    infra: Name | None = None
    """A cloud, or a cloud and region, such as aws/us-east-1. Default: any that gpuci may use."""
    disk_size: DiskSize | None = None
    """In GB."""
    image: Name | None = None
    """SkyPilot's image_id."""


class FluidStackTarget(Target):
    ssh_key_name: Name | None = None
