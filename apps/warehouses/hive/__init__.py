"""Sessions on HiveServer2 and Spark Thrift Server. Start at `session`, which the other modules serve."""
