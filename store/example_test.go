package store_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// A reader that knows one revision catches up by reading only what changed.
func Example() {
	ctx := context.Background()
	var s store.Store = memory.New()
	put := func(id, data string) store.Revision {
		revision, err := s.Update(ctx, "acme", func(tx store.Tx) error {
			return tx.Put(store.Key{Kind: "client", ID: id}, []byte(data))
		})
		if err != nil {
			log.Fatal(err)
		}
		return revision
	}
	known := put("helpdesk", `{"active":true}`)
	put("billing", `{"active":false}`)

	err := s.View(ctx, "acme", func(tx store.ReadTx) error {
		keys, err := tx.Changes(known)
		if err != nil {
			return err
		}
		for _, key := range keys {
			data, err := tx.Get(key) // store.ErrNotFound if the change was a deletion
			if err != nil {
				return err
			}
			fmt.Printf("revision %d: %s %s is %s\n", tx.Revision(), key.Kind, key.ID, data)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: revision 2: client billing is {"active":false}
}
