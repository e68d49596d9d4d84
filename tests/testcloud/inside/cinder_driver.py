"""A Cinder back end of sparse files. Snapshots and clones are made, but hold no data."""

import shutil

import volumes
from cinder.volume import driver


def nothing(self, *args, **kwargs):
    return None


class Driver(driver.VolumeDriver):
    check_for_setup_error = create_snapshot = delete_snapshot = nothing
    ensure_export = create_export = remove_export = terminate_connection = nothing

    def create_volume(self, volume, source=None):
        volumes.folder(volume.id).mkdir()
        self.extend_volume(volume, volume.size)

    create_volume_from_snapshot = create_cloned_volume = create_volume

    def extend_volume(self, volume, new_size):
        with volumes.data_file(volume.id).open("ab") as data:
            data.truncate(new_size << 30)

    def delete_volume(self, volume):
        shutil.rmtree(volumes.folder(volume.id), ignore_errors=True)

    def clone_image(self, context, volume, *args, **kwargs):
        self.create_volume(volume)
        return None, True

    def copy_image_to_volume(self, context, volume, *args, **kwargs):
        shutil.rmtree(volumes.root_disk(volume.id), ignore_errors=True)

    def initialize_connection(self, volume, connector, **kwargs):
        return {"driver_volume_type": "fake", "data": {"volume_id": volume.id}}

    def get_volume_stats(self, refresh=False):
        return {
            "volume_backend_name": "testcloud",
            "vendor_name": "testcloud",
            "driver_version": "1",
            "storage_protocol": "iSCSI",
            "total_capacity_gb": 100000,
            "free_capacity_gb": 100000,
            "reserved_percentage": 0,
            "multiattach": True,
        }
