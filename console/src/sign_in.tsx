import { useAction } from "./aep/hooks";
import { Check, Field, Form, type Values } from "./ui/forms";
import { Button, Notice } from "./ui/kit";

interface SignInProps {
  connecting: boolean;
  problem?: string;
  signIn: (token: string, keep: Storage) => Promise<void>;
}

export function SignIn({ connecting, problem, signIn }: SignInProps) {
  const action = useAction();
  const submit = (values: Values) =>
    signIn(values.text("key") ?? "", values.checked("stay") ? localStorage : sessionStorage);
  // A key that is already known is being tried, and the form would only flash past.
  if (connecting && !action.busy) return null;
  return (
    <main class="sign-in">
      <img src="icon.svg" alt="" width={40} height={40} />
      <h1>Sign in to Helix</h1>
      <Form action={action} onSubmit={submit} class="form card">
        <Field label="Key" name="key" type="password" mono required />
        <Check name="stay">Stay signed in on this device</Check>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <Button kind="primary" disabled={action.busy}>
          Sign in
        </Button>
      </Form>
      <p class="muted">
        If this is your server, <code>helix console</code> prints a link that signs you in. Otherwise ask its
        owner for a key.
      </p>
    </main>
  );
}
