"""Which frames and blocks of a stream are searched, and following objects in between. See Note [Search in time]."""
