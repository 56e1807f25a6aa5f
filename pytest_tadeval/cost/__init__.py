"""Measuring a detector's time and memory, and the limits on both.

There are three measurements: the time for a point (`meter.TimeMeter`, `clock`), the size of the
detector's state (`state`), and the memory that it allocates (`meter.AllocationMeter`). `record`
holds the figures that a baseline stores, and `rule` says when one of them has got worse.
`shared_tables` looks for the one kind of leak that repeating a run cannot show.
"""
