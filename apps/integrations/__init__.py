"""What other systems read from Tierline: Prometheus metrics, OpenLineage events and /healthz."""
