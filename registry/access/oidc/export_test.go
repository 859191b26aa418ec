package oidc

// NewWithClock is New with the test's own time.
var NewWithClock = newVerifier
