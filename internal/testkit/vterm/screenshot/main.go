// Command screenshot runs a program on a terminal and prints its screen as SVG.
//
//	screenshot [-width N] [-height N] [-light] [-await TEXT] [-keys KEYS] COMMAND...
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"time"

	"lockspy/internal/testkit/vterm"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	width, height := flag.Int("width", 80, "columns"), flag.Int("height", 24, "rows")
	light := flag.Bool("light", false, "use a light background")
	await := flag.String("await", "? help", "text that shows once the program is ready")
	keys := flag.String("keys", "", "keys to type then")
	if flag.Parse(); flag.NArg() == 0 {
		return errors.New("name a command")
	}
	terminal, err := vterm.Open(*width, *height, !*light)
	if err != nil {
		return err
	}
	defer terminal.Close()
	if err = terminal.Start(exec.Command(flag.Arg(0), flag.Args()[1:]...)); err != nil {
		return err
	}
	if err = terminal.Await(*await); err != nil {
		return err
	}
	terminal.Type(*keys)
	picture := ""
	for previous := "none"; picture != previous; previous, picture = picture, terminal.SVG() {
		time.Sleep(300 * time.Millisecond) // until it stops changing
	}
	_, err = fmt.Println(picture)
	return err
}
