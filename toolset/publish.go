package toolset

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func apis() txn.Table[mapping.API]       { return txn.Table[mapping.API]{Kind: txn.API} }
func sources() txn.Table[mapping.Source] { return txn.Table[mapping.Source]{Kind: txn.Source} }

// API returns the API that the named mapping was last published with.
func (a *Admin) API(ctx context.Context, mappingName string) (*mapping.API, error) {
	return txn.Read(ctx, a.scope(), access.Viewer, func(tx *txn.Tx) (*mapping.API, error) {
		id, err := tx.ID(txn.Mapping, mappingName)
		if err != nil {
			return nil, err
		}
		api, err := toolrows.API(tx, id)
		if err != nil {
			return nil, err
		}
		return txn.Clone(api)
	})
}

// Republish gives the named mapping a new version of its API, and keeps its rules,
// its required policy and its publishers.
//
// Rules follow an operation to a new key if its method and path are the same. Those of a dropped
// operation wait for it to return. Meanwhile a new endpoint withholds any field with a name that
// they hide, since it may be the same operation at another path. A rule that no longer fits its
// field, such as a fixed value of the wrong type, refuses the republish.
func (a *Admin) Republish(ctx context.Context, mappingName string, api *mapping.API) (mapping.Mapping, error) {
	return txn.Write(ctx, a.scope(), access.Publisher, func(tx *txn.Tx) (mapping.Mapping, error) {
		if err := tx.RequireManages(txn.Mapping, mappingName); err != nil {
			return mapping.Mapping{}, err
		}
		m, err := mappings().Read(tx, mappingName)
		if err != nil {
			return m, err
		}
		m.API = api
		return mappings().Save(tx, mappingName, m, txn.MustExist)
	})
}

// prepareMapping holds a draft's rules against its API, and arranges for the
// toolsets that draw from it to follow.
func prepareMapping(tx *txn.Tx, d *txn.Draft[mapping.Mapping]) error {
	was := d.Previous.Value
	api, digest := d.Given.API, was.Digest
	switch {
	case api != nil:
		var err error
		if digest, err = publish.Digest(tx.Sources, *api); err == nil {
			// From here on it is the API as it will be stored, out of the caller's reach.
			api, err = txn.Clone(api)
		}
		if err != nil {
			d.Problems.Add("source", err)
			return nil
		}
	case d.Previous.ID == "":
		d.Problems.Addf("source", "a new mapping needs an imported API")
		return nil
	default:
		var err error
		if api, err = toolrows.API(tx, d.ID); err != nil {
			return err
		}
	}
	previous, replace := publish.Version{Mapping: was, Description: api}, digest != was.Digest
	if !replace && d.Given.API != nil {
		_, err := toolrows.API(tx, d.ID)
		replace = errors.Is(err, txn.ErrUnreadable)
	}
	if digest != was.Digest {
		if err := toolrows.PinExemptions(tx); err != nil {
			return err
		}
		// A description that is missing or damaged has shown no fields. Any other failure refuses putAPI.
		previous.Description, _ = toolrows.API(tx, d.ID)
	}
	d.Value.Hide, d.Value.Show = publish.HiddenNames(d.Value, was.Hide), nil
	if digest == was.Digest && slices.Equal(d.Value.Hide, was.Hide) && slices.Equal(d.Value.Relay, was.Relay) &&
		publish.Unchanged(tx.Sources, d.Value.Endpoints, previous) {
		d.Value.Endpoints, d.Value.Publication = was.Endpoints, was.Publication
	} else {
		d.Value = publish.Mapping(tx.Sources, d.Value, api, previous, &d.Problems)
		d.Value.Digest = digest
	}
	d.Annotate = func(saved *mapping.Mapping) {
		saved.Warnings = append(saved.Warnings, publish.SaveWarnings(d.Given, was, *saved)...)
	}
	checkRequiredPolicy(tx, d)
	d.Then = func() error {
		if replace {
			if err := putAPI(tx, d.ID, *api); err != nil {
				return err
			}
		}
		return resync(tx, d.ID)
	}
	return checkOwnMapping(tx, d, api)
}

func putAPI(tx *txn.Tx, id string, api mapping.API) error {
	if err := overwrite(tx, sources(), id, api.Source); err != nil {
		return err
	}
	api.Source = mapping.Source{}
	return overwrite(tx, apis(), id, api)
}

// overwrite puts a value, even in the place of a damaged document.
func overwrite[T any](tx *txn.Tx, table txn.Table[T], id string, value T) error {
	if _, err := table.Get(tx, id); errors.Is(err, txn.ErrUnreadable) {
		if err := table.Delete(tx, id); err != nil {
			return err
		}
	}
	_, err := table.Put(tx, txn.Object[T]{ID: id, Value: value})
	return err
}
