import { useClient, useLoad } from "../aep/hooks";
import { Patch } from "../ui/diff";
import { Loaded } from "../ui/kit";

/** One attempt's change, or else the mission's. Patches are in the mirror, not in the event stream. */
export function MissionDiff({ runId, attempt }: { runId: string; attempt?: number }) {
  const client = useClient();
  const query = useLoad(`${runId}/${attempt}`, async () => {
    const answer = await client.call<{ patch_base64: string }>("mission.diff", { run_id: runId, attempt });
    return new TextDecoder().decode(Uint8Array.from(atob(answer.patch_base64), (byte) => byte.charCodeAt(0)));
  });
  return <Loaded query={query}>{(patch) => <Patch patch={patch} />}</Loaded>;
}
