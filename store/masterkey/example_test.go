package masterkey_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/store/masterkey"
)

// After a rotation, the old key still reads what it has encrypted.
func Example() {
	ctx := context.Background()
	oldKey, newKey := masterkey.Generate(), masterkey.Generate()

	before, err := masterkey.New(oldKey)
	if err != nil {
		log.Fatal(err)
	}
	stored, err := before.Encrypt(ctx, []byte("hunter2"), []byte("acme/crm-token"))
	if err != nil {
		log.Fatal(err)
	}

	after, err := masterkey.New(newKey, oldKey)
	if err != nil {
		log.Fatal(err)
	}
	value, err := after.Decrypt(ctx, stored, []byte("acme/crm-token"))
	fmt.Println(string(value), err)
	// Output: hunter2 <nil>
}
