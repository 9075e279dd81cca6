"""The channels: each adapter translates one chat platform to and from `remembot.channels`."""
