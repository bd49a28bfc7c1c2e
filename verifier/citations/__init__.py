"""Paper Citation Records: parsing a ledger page, and comparing its claims with its contents."""
