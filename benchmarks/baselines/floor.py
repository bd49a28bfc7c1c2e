"""Lower bound: four signature verifications per file, and no other work.

Usage: floor.py FILE_OR_DIRECTORY   (prints the number of files, none of which it reads)

It uses every available core, which shows the speedup that a second core can give.
"""

import os
import sys

from nacl.bindings import crypto_sign, crypto_sign_seed_keypair

from verifier.core.accelerated import verify_signature
from verifier.core.signature import encode_base64

if __name__ == "__main__":
    count = len(os.listdir(sys.argv[1])) if os.path.isdir(sys.argv[1]) else 1
    public_key, secret_key = crypto_sign_seed_keypair(bytes(32))
    # Verification time depends on the signature, and repeating one would train branch prediction.
    messages = [index.to_bytes(32) for index in range(min(4 * count, 500))]
    signed = [(encode_base64(crypto_sign(text, secret_key)[:64]), text) for text in messages]
    cores = os.process_cpu_count()
    worker_index = next((worker_index for worker_index in range(1, cores) if os.fork() == 0), 0)
    for index in range(worker_index, 4 * count, cores):
        if not verify_signature(public_key, *signed[index % len(signed)]):
            sys.exit("a signature is invalid")
    if worker_index == 0:
        if any(os.wait()[1] for _ in range(1, cores)):
            sys.exit(1)
        print(count)
