"""The SQLite file that holds screenings and the decisions still to be delivered."""
