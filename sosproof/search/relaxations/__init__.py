"""From a goal and its premises to an SDP: the shape of an identity, and its equations."""
