package txn

import (
	"slices"
	"sort"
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
	present := map[string]string{}
	for e, err := range scan[string](tx, nameIndex, nameKey(Client, "").ID, "") {
		if err != nil {
			return nil, err
		}
		present[e.Cursor] = e.Item
	}
	return tx.clientNames(present)
}

// ClientNamesFor is [Tx.ClientNames] for a question about the few clients with these names or
// IDs. It does not read the others, so it lacks the IDs of those that exist.
func (tx *Tx) ClientNamesFor(wanted []string) (*ClientNames, error) {
	present := map[string]string{}
	for _, id := range wanted {
		name, err := tx.Name(Client, id)
		if err != nil {
			return nil, err
		}
		if name != Deleted {
			present[name] = id
		}
	}
	return tx.clientNames(present)
}

func (tx *Tx) clientNames(present map[string]string) (*ClientNames, error) {
	renames, err := tx.renames(Client)
	if err != nil {
		return nil, err
	}
	n := &ClientNames{Revision: int64(tx.docs.base.Revision()), ended: map[string][]pastName{}, present: present}
	// Going back in time, a name's latest entry says what becomes of whoever is given it.
	for _, r := range slices.Backward(renames) {
		client := NamedClient{ID: r.id, Name: r.from, Deleted: true}
		if later := n.ended[r.to]; len(later) > 0 {
			client = later[len(later)-1].client
		} else if r.to != "" {
			client = NamedClient{ID: present[r.to], Name: r.to}
		}
		n.ended[r.from] = append(n.ended[r.from], pastName{r.revision, client})
	}
	for _, holders := range n.ended {
		slices.Reverse(holders)
	}
	return n, nil
}

// Of returns the client that had a name at a revision.
func (n *ClientNames) Of(name string, revision int64) NamedClient {
	holders := n.ended[name]
	if i := sort.Search(len(holders), func(i int) bool { return holders[i].until > revision }); i < len(holders) {
		return holders[i].client
	}
	return NamedClient{ID: n.present[name], Name: name}
}

// Had returns, in order, every name that any of the wanted clients has or had.
func (n *ClientNames) Had(wanted func(NamedClient) bool) (names []string) {
	for name, id := range n.present {
		if wanted(NamedClient{ID: id, Name: name}) {
			names = append(names, name)
		}
	}
	for name, holders := range n.ended {
		if slices.ContainsFunc(holders, func(p pastName) bool { return wanted(p.client) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
