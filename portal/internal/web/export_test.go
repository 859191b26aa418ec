package web

// Patterns returns those of all routes that take an actor.
func Patterns() []string { return newSite(Options{}).patterns }
