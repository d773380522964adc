-- A run is shown without reading all of its events.
CREATE INDEX chosen_context ON events (run, number) WHERE event GLOB '{"event":"context_chosen"*';
