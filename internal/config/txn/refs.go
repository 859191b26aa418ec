package txn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// Deleted stands for the name of an object that no longer exists. It is not a
// legal name, so it can never resolve to another.
const Deleted = "(deleted)"

// A Ref is a field of a value that refers to another object: by name in what
// users see, and by ID in the store.
type Ref struct {
	Kind  Kind
	Path  string
	Field *string
	// Required makes an empty field a problem. Otherwise it refers to nothing.
	Required bool
}

// Each lists every item of a slice as a reference.
func Each(kind Kind, path string, items []string) []Ref {
	refs := make([]Ref, len(items))
	for i := range items {
		refs[i] = Ref{Kind: kind, Path: fmt.Sprintf("%s[%d]", path, i), Field: &items[i], Required: true}
	}
	return refs
}

// ID returns the ID of the named object, or an error that wraps [problem.ErrNotFound].
func (tx *Tx) ID(kind Kind, name string) (string, error) {
	if names.Identifier(name) != nil {
		return "", NotFound(kind, name)
	}
	data, err := tx.docs.get(nameKey(kind, name))
	if data == nil {
		return "", cmp.Or(err, NotFound(kind, name))
	}
	var id string
	err = json.Unmarshal(data, &id)
	return id, err
}

// Name returns the name of the object with the ID: "" for no ID, and [Deleted]
// if the object is gone.
func (tx *Tx) Name(kind Kind, id string) (string, error) {
	if id == "" {
		return "", nil
	}
	known := tx.cached(nameIndex)
	if name, ok := known.objects[id].(string); ok {
		return name, nil
	}
	o, err := load[struct{}](tx, kind, id)
	if errors.Is(err, problem.ErrNotFound) {
		return Deleted, nil
	}
	if err == nil {
		known.objects[id] = o.Name
	}
	return o.Name, err
}

// Resolve turns each reference from a name into an ID, and returns the IDs. A
// name that refers to nothing is a problem, and is left as [Deleted].
func (tx *Tx) Resolve(refs []Ref, problems *problem.List) ([]string, error) {
	if err := tx.Prefetch(Client, clientsAmong(refs)); err != nil {
		return nil, err
	}
	var ids []string
	for _, ref := range refs {
		if *ref.Field == "" && !ref.Required {
			continue
		}
		id, err := tx.ID(ref.Kind, *ref.Field)
		switch {
		case *ref.Field == "":
			problems.Addf(ref.Path, "name the %s", ref.Kind)
			id = Deleted
		case errors.Is(err, problem.ErrNotFound):
			problems.Addf(ref.Path, "there is no %s %.100q in tenant %q", ref.Kind, *ref.Field, tx.Tenant)
			id = Deleted
		case err != nil:
			return nil, err
		}
		*ref.Field = id
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Unresolve turns each reference from an ID into a name.
func (tx *Tx) Unresolve(refs []Ref) (err error) {
	if err := tx.docs.prefetch(Client, clientsAmong(refs)); err != nil {
		return err
	}
	for _, ref := range refs {
		if *ref.Field, err = tx.Name(ref.Kind, *ref.Field); err != nil {
			return err
		}
	}
	return nil
}

// clientsAmong returns the references to clients, of which one toolset may have a thousand.
func clientsAmong(refs []Ref) (clients []string) {
	for _, ref := range refs {
		if ref.Kind == Client {
			clients = append(clients, *ref.Field)
		}
	}
	return clients
}

// checkUnused returns an error that names what refers to the object.
func (tx *Tx) checkUnused(kind Kind, id, name string) error {
	all, err := tx.AllReferrers(id)
	if err != nil || len(all) == 0 {
		return err
	}
	named := make([]string, len(all))
	for i, r := range all {
		named[i] = fmt.Sprintf("%s %q", r.Kind, r.Name)
	}
	return fmt.Errorf("%s %q is %w by %s", kind, name, problem.ErrInUse, Few(named, 20))
}

// Few joins the first items of a list, and says how many more there are.
func Few(items []string, few int) string {
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s, and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

// rename moves an object in the index of names. Either name may be empty.
func (tx *Tx) rename(kind Kind, id, from, to string) error {
	delete(tx.cached(nameIndex).objects, id)
	if from != "" && from != to {
		holder, err := tx.ID(kind, from)
		if holder == id { // Otherwise a restored object has taken the name.
			err = tx.write(nameKey(kind, from), nil)
		}
		if Failed(err) {
			return err
		}
	}
	if to != "" && from != to {
		return tx.put(nameKey(kind, to), id)
	}
	return nil
}

func nameKey(kind Kind, name string) store.Key {
	return nameIndex.key(string(kind) + "/" + name)
}
