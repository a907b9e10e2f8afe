"""Alert delivery: `routing` picks channels, `outbox` queues messages, and `dispatcher` sends them."""
