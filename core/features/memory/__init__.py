"""Notes that outlive a session: a person's own, a team's, or everyone's."""
