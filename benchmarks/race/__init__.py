"""Races snapml against its peers. Run it through benchmarks/race.sh."""
