"""The ledger: projections of the journal, the reports that read them, and the SLS line."""
