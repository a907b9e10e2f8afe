from apps.governance.models.setup import Setup
from apps.governance.models.sync import SchemaVersion, Stored, Sync, SyncSetting

__all__ = ["SchemaVersion", "Setup", "Stored", "Sync", "SyncSetting"]
