package store_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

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

// Of the replicas that want a lease, one gets it. It keeps the lease by renewing it
// in time, and if it dies, another can take over once the lease has expired.
func ExampleState() {
	ctx := context.Background()
	var s store.State = memory.New()
	lease := func(replica string, held store.Version) store.Version {
		version, err := s.Swap(ctx, "acme", "lease/report", held, []byte(replica), time.Now().Add(time.Minute))
		switch {
		case errors.Is(err, store.ErrConflict):
			fmt.Println(replica, "must wait")
		case err != nil:
			log.Fatal(err)
		default:
			fmt.Println(replica, "holds the lease")
		}
		return version
	}
	held := lease("a", 0)
	lease("b", 0)
	held = lease("a", held)
	if err := s.Delete(ctx, "acme", "lease/report", held); err != nil {
		log.Fatal(err)
	}
	lease("b", 0)
	// Output:
	// a holds the lease
	// b must wait
	// a holds the lease
	// b holds the lease
}
