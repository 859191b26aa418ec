package txn

import (
	"slices"
	"sort"

	"github.com/google/uuid"
)

// ClientNames tells which client an audit record is about. A record has only the name that its
// client had at the record's revision, and names are changed and used again.
//
// It never changes, and outlives the transaction.
type ClientNames struct {
	// Revision is the one that it was read at. It knows nothing of later changes.
	Revision int64

	// ended has the past holders of each name, oldest first.
	ended map[string][]pastName
	// present has the ID of each name's present holder.
	present map[string]string
}

// A NamedClient is a client, under its present name or the one that it was deleted with.
type NamedClient struct {
	// ID is empty if there is no such client. It is no UUID if the first release deleted the client.
	ID      string
	Name    string
	Deleted bool
}

// A pastName says that a client had a name before a revision.
type pastName struct {
	until  int64
	client NamedClient
}

// ClientNames returns the names of all clients, past and present.
func (tx *Tx) ClientNames() (*ClientNames, error) {
	nameOf := map[string]string{}
	for e, err := range scan[string](tx, nameIndex, nameKey(Client, "").ID, "") {
		if err != nil {
			return nil, err
		}
		nameOf[e.Item] = e.Cursor
	}
	renames, err := tx.renames(Client)
	return tx.clientNames(nameOf, renames), err
}

// ClientNamesFor is [Tx.ClientNames] for a question about a few clients, by name or ID.
// It does not read all others, so it may lack their IDs.
func (tx *Tx) ClientNamesFor(wanted []string) (*ClientNames, error) {
	renames, err := tx.renames(Client)
	if err != nil {
		return nil, err
	}
	ids := slices.Clone(wanted)
	for _, name := range wanted {
		id, err := tx.ID(Client, name)
		if Failed(err) {
			return nil, err
		}
		ids = append(ids, id)
	}
	for _, r := range renames {
		ids = append(ids, r.id)
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return uuid.Validate(id) != nil })
	if err := tx.docs.prefetch(Client, ids); err != nil {
		return nil, err
	}
	nameOf := map[string]string{}
	for _, id := range ids {
		if name, err := tx.Name(Client, id); err != nil {
			return nil, err
		} else if name != Deleted {
			nameOf[id] = name
		}
	}
	return tx.clientNames(nameOf, renames), nil
}

// clientNames works back from the names that clients have now, which are given by ID.
func (tx *Tx) clientNames(nameOf map[string]string, renames []rename) *ClientNames {
	n := &ClientNames{Revision: int64(tx.docs.base.Revision()), ended: map[string][]pastName{}, present: make(map[string]string, len(nameOf))}
	byID := make(map[string]NamedClient, len(nameOf))
	for id, name := range nameOf {
		n.present[name], byID[id] = id, NamedClient{ID: id, Name: name}
	}
	for _, r := range slices.Backward(renames) {
		// One revision can swap two names, or bring a client back, and only the ID shows that.
		// The first release did neither, and its changes lead from name to name.
		client, known := byID[r.id]
		switch later := n.ended[r.to]; {
		case known:
		case r.to == "":
			client = NamedClient{ID: r.id, Name: r.from, Deleted: true}
		case len(later) > 0:
			client = later[len(later)-1].client
		default:
			client = NamedClient{ID: n.present[r.to], Name: r.to}
		}
		byID[r.id], n.ended[r.from] = client, append(n.ended[r.from], pastName{r.revision, client})
	}
	for _, holders := range n.ended {
		slices.Reverse(holders)
	}
	return n
}

// Of returns the client that had a name at a revision.
func (n *ClientNames) Of(name string, revision int64) NamedClient {
	holders := n.ended[name]
	if i := sort.Search(len(holders), func(i int) bool { return holders[i].until > revision }); i < len(holders) {
		return holders[i].client
	}
	return NamedClient{ID: n.present[name], Name: name}
}

// Means reports whether a name or an ID, as someone would give it today, means the client that
// had a name at a revision. A name means the client that has it, and those that were deleted with it.
// While none has it, it also means any client for as long as that one had it.
func (n *ClientNames) Means(given, name string, revision int64) bool {
	client := n.Of(name, revision)
	return client.ID == given || client.Name == given || name == given && n.present[given] == ""
}

// Recorded returns, in order, the names that records may have for the clients that are meant.
func (n *ClientNames) Recorded(given string) []string {
	var names []string
	for name, id := range n.present {
		if id == given {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		names = append(names, given)
	}
	for name, holders := range n.ended {
		if slices.ContainsFunc(holders, func(p pastName) bool { return p.client.ID == given || p.client.Name == given }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
