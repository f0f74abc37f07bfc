"""The leaderboard of PSD estimators."""
