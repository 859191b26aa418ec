package txn

// An Epoch is the time for which an auth profile and one of its targets have led to the same
// places. A user's connection belongs to one, so a change that is undone revives nothing.
// Each part is empty until it first changes, and is then an ID.
//
// A document of the kind [Epochs] holds a profile's, by the ID of the target. A profile or a
// client that was deleted and restored has one under its own ID too, for this life. So has
// any client, toolset or mapping that a rollback has changed.
type Epoch struct {
	// Server changes with the provider, with what it is asked for, and with the target's origin.
	Server string `json:"server,omitempty"`
	// URL changes with any part of the target's URL, which is what identifies an MCP server.
	URL string `json:"url,omitempty"`
	// Rollback changes with each one that changes the object. Approvals go by it, and connections do not.
	Rollback string `json:"rollback,omitempty"`
}
