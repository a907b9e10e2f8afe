"""Reports for stewards: governance checks, health scores and the bus matrix."""
